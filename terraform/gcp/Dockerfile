# One image for a service and its relays. Copy this file and .dockerignore beside package.json.
FROM node:22-slim AS build
WORKDIR /app
# npm ci reads twinbox from its packed file.
COPY package.json package-lock.json twinbox-*.tgz ./
RUN npm ci
COPY . .
RUN npm run build --if-present && npm prune --omit=dev

FROM node:22-slim
ENV NODE_ENV=production
WORKDIR /app
COPY --from=build /app ./
USER node
# Not through npm or npx, so that SIGTERM reaches the relay and it frees its leases.
CMD ["node", "node_modules/twinbox/dist/cli/main.js", "relay", "--host", "0.0.0.0"]
