import email
import socketserver
import threading
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from portal.local.processes import free_port
from tenants.org.models import Notification
from tenants.org.notifications import MAIL_RETRY, mark_read, notify, of, send_mail
from tests.cast import acting


class Conversation(socketserver.StreamRequestHandler):
    """Enough SMTP to take mail, and to answer for one recipient as a test says."""

    def handle(self):
        self.server.connections += 1
        self.wfile.write(b"220 ready\r\n")
        recipient = ""
        for line in self.rfile:
            verb = line[:4].upper().decode()
            if verb == "RCPT":
                recipient = line.decode().split("<")[1].split("@")[0]
            answer = self.server.answers.get((verb, recipient), 221 if verb == "QUIT" else 250)
            if verb == "DATA":
                self.wfile.write(b"354 go on\r\n")
                message = email.message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n")))
                self.server.taken += [message] if answer == 250 else []
            if answer is None:
                return
            self.wfile.write(b"%d so be it\r\n" % answer)


@pytest.fixture
def server(settings):
    with socketserver.TCPServer(("127.0.0.1", 0), Conversation) as smtp:
        smtp.taken, smtp.answers, smtp.connections = [], {}, 0
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = smtp.server_address
        threading.Thread(target=smtp.serve_forever, args=[0.01]).start()
        yield smtp
        smtp.shutdown()


def tell(campus):
    notify([campus.head, campus.student], "event", "More\nBcc: x@example.org", link="/requests/1/")


def recipients(server):
    return sorted(message["To"].split("@")[0] for message in server.taken)


def later():
    return timezone.now() + MAIL_RETRY + timedelta(seconds=1)


def test_each_person_hears_once_however_often_and_late_it_runs(campus, server, settings):
    for _ in range(2):
        tell(campus)
        send_mail(timezone.now() + timedelta(days=3))

    assert (recipients(server), server.connections) == (["head", "student"], 1)
    assert (server.taken[0]["Subject"], server.taken[0]["Bcc"]) == ("[Tenure] More Bcc: x@example.org", None)
    assert f"{settings.TENURE_URL}/requests/1/" in server.taken[0].get_payload()


def test_nothing_is_lost_while_the_server_is_down(campus, server, settings):
    tell(campus)
    settings.EMAIL_PORT = free_port()
    send_mail(timezone.now())
    settings.EMAIL_PORT = server.server_address[1]
    send_mail(later())

    assert recipients(server) == ["head", "student"]


@pytest.mark.parametrize("verb", ["RCPT", "DATA"])
@pytest.mark.parametrize(
    ("answer", "at_first", "in_the_end"),
    [(451, ["student"], ["head", "student"]), (550, ["student"], ["student"]), (None, [], ["head", "student"])],
    ids=["not now", "never", "hangs up"],
)
def test_one_failure_loses_no_other_message_and_only_a_passing_one_is_retried(
    campus, server, verb, answer, at_first, in_the_end
):
    tell(campus)
    server.answers = {(verb, "head"): answer}
    send_mail(timezone.now())
    assert recipients(server) == at_first

    server.answers = {}
    send_mail(later())
    assert recipients(server) == in_the_end


def test_a_run_that_dies_after_claiming_a_message_is_made_up_for(campus, server, monkeypatch):
    tell(campus)
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):
        patched.setattr("smtplib.SMTP.sendmail", lambda *_: 1 / 0)
        send_mail(timezone.now())
    send_mail(timezone.now())
    assert recipients(server) == ["student"]

    send_mail(later())
    assert recipients(server) == ["head", "student"]


def test_a_write_that_is_rolled_back_tells_nobody(campus):
    with transaction.atomic():
        tell(campus)
        transaction.set_rollback(True)

    assert not Notification.objects.exists()


def test_people_mark_only_their_own_as_read(campus):
    tell(campus)

    assert mark_read(actor=acting(campus.head), ids=Notification.objects.values_list("pk", flat=True)) == 1
    assert of(acting(campus.student)).get().read_at is None
