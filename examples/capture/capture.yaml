format: 1
written_by: "cskit 0.1.0"
created: "2026-12-25T11:34:02Z"
request:
  command: ["small"]
board:
  model: "cskit virtual board"
  kernel: "6.12.122+deb12-arm64"
buffers:
- {name: "tmc_etr0", device: "/etr@7f030000", bytes: 13056, wrapped: false}
sources:
- {name: "etm1", device: "/etm@7f050000", cpu: 1}
thread_ids: "context-id"
images:
- path: "/bin/small"
  file: "code/00-small"
  build_id: "8d5db04ccca16f24fcdf9908b9778c0ffbe48bab"
processes:
- pid: 174
  name: "small"
  threads: [174]
  mappings:
  - {start: 0x10000000, end: 0x100006c4, offset: 0x0, image: 0}
