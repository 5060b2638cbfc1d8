import sys

import pytest

from portal.cli import main


def test_off_linux_the_demo_stops_early_and_names_a_way_on(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["tenure", "demo"])
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SystemExit, match="Linux virtual machine"):
        main()
