"""What "cskit capture" rejects before it looks at the machine."""

import pytest


def message_of(result):
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("arguments, phrase", [
    ("-- true", "with -o DIR"),
    ("-o x", "give either a command"),
    ("-o x --pid 1 -- true", "either a command or --pid"),
    ("-o x --pid 1 --all", "either --all or --pid"),
    ("-o x -d 1s --branch-broadcast --return-stack", "would leave out"),
    ("-o x --stop-on exit", "needs a command or --pid"),
    ("-o x -d 1s --keep-running", "needs --stop-on"),
    ("-o - --stop-on signal --keep-running", "cannot use -o -"),
    ("-o x --stop-on kmsg=(", "regular expression"),
    ("-o x --stop-on never", "signal, exit, crash"),
    ("-o x -d 1s -b 1000", "a multiple of 4K"),
    ("-o x -d 1s --filter 0x200-0x100", "a range such as"),
    ("-o x -d 1s --filter 0x100", "a range such as"),
    ("-o x -d 1s --start-at 0x100-0x200", "one address"),
    ("-o x -d 1s --stop-at 0xfrog", "one address"),
    ("-o x -d 1s --cycles=4096", "from 1 to 4095"),
    ("-o x -d 1s --strobe 5000", "WINDOW:PERIOD"),
    ("-o x -d 1s --strobe 65536:1", "from 1 to 65535"),
    ("-o x -d 1s --drain-every sheep:100", "EVENT:COUNT"),
    ("-o x -d 1s --drain-every branches:0", "EVENT:COUNT"),
    ("-o x -d 1s --backend ftrace", "auto, sysfs or perf"),
])
def test_bad_usage(cskit, tmp_path, arguments, phrase):
    result = cskit("capture", *arguments.split(), cwd=tmp_path)

    assert result.returncode == 2
    assert phrase in message_of(result)


@pytest.mark.parametrize("text, phrase", [
    ("buffersize: 1M", "buffer-size"),
    ("buffer-size: lots", "not 'lots'"),
    ("kernel: perhaps", "line 1"),
    ("cpu: [1, 2]", "line 1"),
    ("duration: 1s\nduration: 2s", "line 2"),
    ("command: small --fast", "list"),
    ("config: other.yaml", "config"),
    ("filter: [", "line"),
])
def test_bad_config(cskit, tmp_path, text, phrase):
    (tmp_path / "c.yaml").write_text(text + "\n")
    result = cskit("capture", "--config", "c.yaml", "-o", "x", cwd=tmp_path)

    assert result.returncode == 3
    assert phrase in message_of(result).partition("c.yaml")[2]
