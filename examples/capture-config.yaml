# cskit capture --config capture-config.yaml -o trace
#
# The keys are the long options, and "command". The command line overrides them.
cpu: 1-2
buffer-size: 2M
filter:
  - quicksort
  - hash_insert
cycles: 64
return-stack: true
command: [small]
