# What this board should have. Check it with 'cskit doctor --expect FILE'.
format: 1
model: "cskit virtual board"
cpus:
- {cpu: 0, node: "/cpus/cpu@0", tracer: "/etm@7f040000", kind: "etm", variant: "etm4"}
- {cpu: 1, node: "/cpus/cpu@1", tracer: "/etm@7f050000", kind: "etm", variant: "etm4"}
- {cpu: 2, node: "/cpus/cpu@2", tracer: "/etm@7f060000", kind: "etm", variant: "etm4"}
- {cpu: 3, node: "/cpus/cpu@3", tracer: "/etm@7f070000", kind: "etm", variant: "etm4"}
sinks:
- {id: "/etf@7f010000", kind: "tmc", variant: "etf"}
- {id: "/etr@7f030000", kind: "tmc", variant: "etr"}
- {id: "/tpiu@7f080000", kind: "tpiu"}
devices:
- {id: "/funnel@7f000000", kind: "funnel", variant: "dynamic"}
- {id: "/replicator@7f020000", kind: "replicator", variant: "dynamic"}
links:
- {from: "/etf@7f010000", to: "/replicator@7f020000"}
- {from: "/etm@7f040000", to: "/funnel@7f000000", to_port: 0}
- {from: "/etm@7f050000", to: "/funnel@7f000000", to_port: 1}
- {from: "/etm@7f060000", to: "/funnel@7f000000", to_port: 2}
- {from: "/etm@7f070000", to: "/funnel@7f000000", to_port: 3}
- {from: "/funnel@7f000000", to: "/etf@7f010000"}
- {from: "/replicator@7f020000", from_port: 0, to: "/tpiu@7f080000"}
- {from: "/replicator@7f020000", from_port: 1, to: "/etr@7f030000"}
waivers:
# - {rule: RULE, node: PATH, reason: why this finding is accepted}
