import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { hasChromium, launchChromium } from "../support/chromium.js";
import { eventually, latch } from "../support/services.js";
import { startConsole, startShop, TOKEN } from "./fixtures.js";

const PHONE = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true };
const DESKTOP = { viewport: { width: 1280, height: 900 } };
const [QUICKLY, AFTER_A_LOOK] = [200, 1000];

let browser: Browser;

/** Three dead letters, in a page whose clock moves only by `pass`, however slow the machine is. */
async function open(device: object, view: string) {
  const all = await startShop();
  await all.bury(3);
  const { url } = await startConsole(all.shop);
  const context = await browser.newContext(device);
  onTestFinished(() => context.close());
  context.setDefaultTimeout(20_000);
  await context.addInitScript(`
    Object.assign(window, { time: 0, actions: [] });
    performance.now = () => time;
    const send = fetch;
    window.fetch = (url, init) => (/change|pause|resume/.test(url) && actions.push(url), send(url, init));`);
  const page = await context.newPage();
  await page.goto(`${url}#token=${TOKEN}`);
  await page.getByText("1 lane needs attention").waitFor();
  await page.goto(`${url}#/${view}`);
  return {
    ...all,
    page,
    pass: (ms: number) => page.evaluate(`time += ${ms}`),
    /** A press sends its call before it returns, so a missing one is not merely late. */
    actions: () => page.evaluate<string[]>("actions"),
  };
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

async function centreOf(target: Locator): Promise<[number, number]> {
  const { x, y, width, height } = (await target.boundingBox())!;
  return [x + width / 2, y + height / 2];
}

function isAt(target: Locator, [x, y]: [number, number]) {
  return target.evaluate(
    (node, [x, y]) => node.contains(document.elementFromPoint(x!, y!)),
    [x, y],
  );
}

describe.skipIf(!hasChromium)("a second press in the console", () => {
  beforeAll(async () => void (browser = await launchChromium()));
  afterAll(() => browser?.close());

  /** On a phone, with "Discard all…" where the dialog's red button will be, as fonts or tabs may put it. */
  async function openOnPhone() {
    const all = await open(PHONE, "dead");
    const { page, pass } = all;
    const [ask, confirm] = [button(page, "Discard all…"), button(page, "Discard 3 dead letters")];
    await ask.tap();
    const red = (await confirm.boundingBox())!;
    await page.keyboard.press("Escape");
    await confirm.waitFor({ state: "detached" });
    const [[x, y], middle] = [await centreOf(ask), red.y + red.height / 2];
    await page.evaluate(`document.body.style.marginTop = "${middle - y}px"`);
    const spot: [number, number] = [Math.max(x, red.x + 5), (await centreOf(ask))[1]];
    expect(await isAt(ask, spot)).toBe(true);
    await pass(AFTER_A_LOOK);
    return { ...all, confirm, spot, tap: () => page.touchscreen.tap(...spot) };
  }

  test("taps in quick succession do not confirm the dialog that the first one opened", async () => {
    const { confirm, spot, tap, pass, actions, deadIds } = await openOnPhone();
    await tap();
    expect(await isAt(confirm, spot)).toBe(true);
    for (let taps = 0; taps < 4; taps++) {
      await pass(QUICKLY);
      await tap();
    }
    expect(await actions()).toEqual([]);

    await pass(AFTER_A_LOOK);
    await tap();
    await eventually(async () => expect(await deadIds()).toEqual([]));
  });

  test("an impatient tap does not land on a button that has only just appeared", async () => {
    const { page, shop, confirm, spot, tap, pass, actions } = await openOnPhone();
    const [answer, count] = [latch(), shop.dead.count.bind(shop.dead)];
    vi.spyOn(shop.dead, "count").mockImplementation((filter) =>
      answer.opened.then(() => count(filter)),
    );
    await tap();
    await page.getByText("Counting…").waitFor();
    await pass(3000);
    answer.open();
    expect(await isAt(confirm, spot)).toBe(true);
    await pass(QUICKLY);
    await tap();
    expect(await actions()).toEqual([]);
    expect(await confirm.isVisible()).toBe(true);
  });

  test("a double click on Replay spares the letter that slides under the pointer", async () => {
    const { page, pass, actions, deadIds } = await open(DESKTOP, "dead");
    for (const id of ["m2", "m1"]) {
      await page.locator("summary", { hasText: id }).click();
      await pass(AFTER_A_LOOK);
    }
    const replay = button(page, "Replay");
    await replay.nth(1).waitFor();
    const spot = await centreOf(replay.first());
    await page.mouse.click(...spot);
    await page.locator("summary", { hasText: "m1" }).waitFor({ state: "detached" });
    expect(await isAt(replay, spot)).toBe(true);
    await pass(QUICKLY);
    await page.mouse.click(...spot);
    // As where the system's limit for a double click is set long.
    await pass(AFTER_A_LOOK);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    expect(await actions()).toHaveLength(1);
    expect(await deadIds()).toEqual(["m2", "m3"]);

    await pass(AFTER_A_LOOK);
    await page.mouse.click(...spot);
    await eventually(async () => expect(await deadIds()).toEqual(["m3"]));
  });

  test.for<[string, object, (target: Locator) => Promise<void>]>([
    ["tap", PHONE, (target) => target.tap()],
    ["click", DESKTOP, (target) => target.click()],
    ["Enter", DESKTOP, (target) => target.press("Enter")],
    ["Space", DESKTOP, (target) => target.press("Space")],
  ])("a second %s does not undo a pause", async ([, device, press]) => {
    const { page, pass, actions } = await open(device, "lanes");
    await press(button(page, "Pause pack of shop"));
    const resume = button(page, "Resume pack of shop");
    await resume.waitFor();
    await pass(QUICKLY);
    await press(resume);
    expect(await actions()).toEqual(["api/pause"]);
    await pass(AFTER_A_LOOK);
    await press(resume);
    expect(await actions()).toEqual(["api/pause", "api/resume"]);
  });

  test("a held Enter presses once", async () => {
    const { page, pass, actions } = await open(DESKTOP, "lanes");
    await button(page, "Pause pack of shop").focus();
    await page.keyboard.down("Enter");
    await button(page, "Resume pack of shop").waitFor();
    await pass(AFTER_A_LOOK);
    await page.keyboard.down("Enter");
    expect(await actions()).toEqual(["api/pause"]);
  });

  test("a double click leaves its dialog open, and a press that is aimed anew counts at once", async () => {
    const { page, deadIds } = await open(DESKTOP, "dead");
    await button(page, "Discard all…").dblclick();
    await button(page, "Discard 3 dead letters").click();
    await eventually(async () => expect(await deadIds()).toEqual([]));
  });
});
