"""Drags a folder and a file from another window onto the page in Firefox, and checks what was added.

xvfb-run python benchmarks/firefox_drop.py [SCREENSHOT.png]

It needs Debian's firefox-esr, xvfb, xauth, xdotool, python3-gi and gir1.2-gtk-3.0.
Playwright drives only its own build of Firefox.
"""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from PIL import ImageGrab

DRAG_SOURCE = """import sys, gi
gi.require_versions({"Gdk": "3.0", "Gtk": "3.0"})
from gi.repository import Gdk, Gtk
window, button = Gtk.Window(type=Gtk.WindowType.POPUP), Gtk.Button(label="Files")
button.drag_source_set(Gdk.ModifierType.BUTTON1_MASK, [], Gdk.DragAction.COPY)
button.drag_source_add_uri_targets()
button.connect("drag-data-get", lambda _, context, data, *rest: data.set_uris(sys.argv[1:]))
button.set_size_request(80, 80)
window.add(button)
window.move(0, 400)
window.show_all()
Gtk.main()
"""
PREFERENCES = {
    "termsofuse.bypassNotification": True,
    "datareporting.policy.dataSubmissionEnabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
}
ADDED = ["alone.csv", *(f"fleet/{'old/' * (n % 2)}boat {n}.csv" for n in range(120))]


@contextmanager
def running(*command: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def xdotool(*words: object) -> None:
    subprocess.run(["xdotool", *map(str, words)], check=True, stdout=subprocess.DEVNULL, timeout=180)
    time.sleep(0.3)


def main(work: Path, screenshot: str = "") -> None:
    for number, name in enumerate([*ADDED, "fleet/.hidden/left out.csv"]):
        (work / name).parent.mkdir(parents=True, exist_ok=True)
        (work / name).write_text(f"boat,length\nBoat {number},{number} m\n")
    (work / "fleet/photo.heic").write_bytes(b"\0")
    (profile := work / "profile").mkdir()
    (profile / "user.js").write_text("".join(f"user_pref({json.dumps(pair)[1:-1]});\n" for pair in PREFERENCES.items()))
    with ExitStack() as stack:
        serve = [sys.executable, "-m", "facthop", "serve", "--port", 0, "--json", "--kb", work / "base.db"]
        url = json.loads(stack.enter_context(running(*serve)).stdout.readline())["url"]
        stack.enter_context(
            running("firefox-esr", "--no-remote", "--offline", "--profile", profile, f"{url}/#documents")
        )
        xdotool("search", "--sync", "--name", "^facthop")
        dragged = ((work / name).as_uri() for name in ("fleet", "alone.csv"))
        stack.enter_context(running("/usr/bin/python3", "-c", DRAG_SOURCE, *dragged))
        time.sleep(10)
        xdotool("mousemove", 40, 440, "mousedown", 1)
        for x in range(50, 400, 25):
            xdotool("mousemove", x, 440)
        xdotool("mouseup", 1)
        expected, limit = sorted(f"uploads/{name}" for name in ADDED), time.monotonic() + 60
        names: list[str] = []
        while len(names) < len(expected) and time.monotonic() < limit:
            time.sleep(3)
            names = [row["document"] for row in httpx2.get(f"{url}/api/documents", trust_env=False).json()]
        if screenshot:
            time.sleep(3)
            ImageGrab.grab().save(screenshot)
    found = len(set(names) & set(expected))
    print(f"{found} of {len(expected)} files were added, and {len(names) - found} others")
    sys.exit(names != expected)


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        main(Path(temporary), *sys.argv[1:])
