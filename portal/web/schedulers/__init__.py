"""The dashboard's pages for queueing schedulers."""

from portal.web.topics import Additions

ADDITIONS = Additions()
