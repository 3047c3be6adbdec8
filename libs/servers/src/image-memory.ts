/** What `infra/Dockerfile` sets to keep a service's memory down, for a Node process that is started outside the image. */
export const IMAGE_MEMORY = {
  args: ['--max-semi-space-size=4'],
  env: { MALLOC_ARENA_MAX: '2', MALLOC_MMAP_THRESHOLD_: '131072' },
} as const;
