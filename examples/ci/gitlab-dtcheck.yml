# A GitLab job that checks the CoreSight part of every DTB of a kernel build.
dtcheck:
  stage: test
  # Any image that has cskit.
  image: registry.example.org/cskit:latest
  # Your job that runs "make dtbs", and keeps the DTBs as artifacts.
  needs: [dtbs]
  variables:
    DTBS: arch/arm64/boot/dts
  script:
    - boards=$(find "$DTBS" -name '*.dtb' | sort)
    # With no board, dtcheck would check the runner itself.
    - test -n "$boards"
    - cskit dtcheck --format sarif $boards >dtcheck.sarif || true
    - cskit dtcheck $boards
  artifacts:
    when: always
    paths: [dtcheck.sarif]
