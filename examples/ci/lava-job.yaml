# A LAVA job that boots one board and runs lava-test.yaml.
# Put in your own device type, addresses and prompt.
job_name: coresight-smoke
device_type: juno-r2
visibility: public
priority: medium

timeouts:
  job:
    minutes: 20
  action:
    minutes: 5

actions:
  - deploy:
      to: tftp
      kernel:
        url: https://builds.example.org/arm64/Image
        type: image
      dtb:
        url: https://builds.example.org/arm64/juno-r2.dtb
      # A root that has cskit, and loads the CoreSight modules.
      ramdisk:
        url: https://builds.example.org/arm64/rootfs.cpio.gz
        compression: gz
      modules:
        url: https://builds.example.org/arm64/modules.tar.xz
        compression: xz

  - boot:
      method: u-boot
      commands: ramdisk
      prompts:
        - "/ #"

  - test:
      timeout:
        minutes: 10
      definitions:
        - from: git
          repository: https://git.example.org/cskit.git
          path: examples/ci/lava-test.yaml
          name: coresight-smoke
          parameters:
            OPTIONS: --require --repeat 3
