from kelma.runtime import log_files


def test_rotation_keeps_open_writer_on_current_log(tmp_path, monkeypatch):
    monkeypatch.setattr(log_files, "MAX_LOG_BYTES", 5)
    with (log := tmp_path / "web.log").open("ab", buffering=0) as writer:
        for line in (b"one\n", b"two\n", b"six\n"):
            writer.write(line)
            log_files.rotate_log(log)
    assert (log.with_suffix(".old").read_text(), log.read_text()) == ("one\ntwo\n", "six\n")
