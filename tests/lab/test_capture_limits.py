"""The limit that only a running capture meets. The others are in tests/limits."""

from captures import run_script
from limit_table import CAPS, KIB, limit_of

FREE_KIB = 16


@limit_of("Drained trace")
def test_drained_trace(board, change, limit):
    change(f"sed '/^MemAvailable/s/[0-9][0-9]*/{FREE_KIB}/' /proc/meminfo >/tmp/meminfo; "
           "mount --bind /tmp/meminfo /proc/meminfo", "umount /proc/meminfo; rm /tmp/meminfo")
    result = run_script(board, f"(ulimit -d {CAPS[0] // KIB}; ulimit -t {CAPS[1]}; "
                        "cskit capture -o $folder -b 1M --drain-every 20ms -- "
                        "sh -c 'for i in $(seq 300); do small; sleep 0.1; done')")

    assert result.status == 0, result.stderr
    assert "fill half of the free memory" in " ".join(result.stderr.split())
    assert sum(file.stat().st_size for file in result.folder.glob("*.bin")) >= (
        FREE_KIB * KIB * limit // 100)
