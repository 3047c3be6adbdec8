# An image for one app: hub, pricing, notifications, export, console or cli. From the repository's root:
#   docker build --file infra/Dockerfile --build-arg APP=hub --tag waybill/hub .

# Nothing here depends on APP, so every image shares this stage.
FROM node:24-bookworm-slim AS build
WORKDIR /workspace
COPY . .
RUN npm ci --include=dev --ignore-scripts && npm run build

FROM build AS prune
ARG APP
RUN node scripts/prune-image.js "$APP" /image

FROM node:24-bookworm-slim
ENV NODE_ENV=production WAYBILL_HTTP_HOST=0.0.0.0 WAYBILL_HTTP_PORT=3000
# V8's young generation would otherwise grow by 50 MB during start-up, and stay so.
ENV NODE_OPTIONS=--max-semi-space-size=4
# glibc would otherwise keep freed memory apart for each thread, and keep large blocks.
ENV MALLOC_ARENA_MAX=2 MALLOC_MMAP_THRESHOLD_=131072
# A volume mounted here takes this folder's owner.
RUN install -d -o node -g node /data
WORKDIR /app
# The files stay root's, so the process can't change its own code.
COPY --from=prune /image ./
# The user `node`, as a number, so that Kubernetes can check that it isn't root.
USER 1000:1000
EXPOSE 3000
# With no shell or npm in between, node gets the signals.
CMD ["node", "main.js"]
