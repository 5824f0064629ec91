import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", ".tools"] },
  js.configs.recommended,
  ts.configs.recommended,
  { rules: { "no-undef": "off" } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { project: "tsconfig.build.json" } },
    // A synchronous driver behind an asynchronous seam needs `async` to turn throws into rejections.
    rules: { "@typescript-eslint/require-await": "off" },
  },
  {
    files: ["src/console/page/**/*.{ts,tsx}"],
    languageOptions: { parserOptions: { project: "src/console/page/tsconfig.json" } },
  },
);
