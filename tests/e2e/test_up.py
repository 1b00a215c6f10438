import signal
import subprocess

from kelma.runtime.supervisor import is_web_healthy
from tests.support.processes import kill_processes, list_home_processes, wait_until


def send_texts(system, *texts):
    system.call_api("POST", "/posts", {"posts": [{"text": text} for text in texts]})


def find_processes(home, *arguments):
    return [
        process
        for process in list_home_processes(home)
        if all(argument in " ".join(process.cmdline()) for argument in arguments)
    ]


def test_up_recovers_from_kills_and_leaves_no_process(local_system, home):
    local_system.start("kelma", "up")
    send_texts(local_system, "صباح الخير يا ناس")

    second_instance = subprocess.run(["kelma", "up"], env=local_system.environment, capture_output=True, text=True)
    assert (second_instance.returncode, "already running" in second_instance.stderr) == (1, True)

    orphans = find_processes(home, "kelma.cli", "web")
    local_system.stop(signal.SIGKILL)
    local_system.spawn_process("kelma", "up")
    local_system.wait_while_running(
        lambda: not set(orphans) & set(list_home_processes(home)) and is_web_healthy(local_system.address)
    )
    send_texts(local_system, "الجو حلو اليوم")

    kill_processes(list_home_processes(home))
    local_system.process.wait()
    startup_count = local_system.log_file.read_text().count("is running at")
    local_system.start("kelma", "up")
    local_system.wait_while_running(lambda: local_system.log_file.read_text().count("is running at") > startup_count)

    child_processes = [process for process in list_home_processes(home) if process.pid != local_system.process.pid]
    assert len(find_processes(home, "kelma.cli", "scheduler")) == 1
    kill_processes(child_processes)
    local_system.wait_while_running(lambda: is_web_healthy(local_system.address))
    send_texts(local_system, "الماتش كان جميل")
    assert local_system.wait_until_idle()["done"] == 3

    assert local_system.stop(signal.SIGINT) == 0
    wait_until(lambda: not list_home_processes(home))
    output = local_system.log_file.read_text()
    assert local_system.url in output
    assert "The worker process stopped" in output
    assert "/login/" not in output
    assert "Traceback" not in output
    assert {"web.log", "worker.log", "postgres.log"} <= {log.name for log in (home / "logs").iterdir()}
