"""What a person does on the sign-in pages."""

import re

from django.contrib.auth import get_user
from django.core import mail
from django.test import Client, RequestFactory

from portal.signin import links

PASSWORD = "a long sample phrase"


def who(client):
    """The address that a browser is signed in with, or None."""
    request = RequestFactory().get("/")
    request.session = client.session
    return getattr(get_user(request), "email", None)


def shown(client):
    return client.get("/accounts/login/").text


def give_password(user):
    user.set_password(PASSWORD)
    user.save()


def try_password(email, password=PASSWORD, **headers):
    client = Client()
    client.answer = client.post("/accounts/login/", {"login": email, "password": password}, **headers)
    return client


def ask_for_link(email, **headers):
    """Gives the page that follows, and the link if one was mailed."""
    mail.outbox.clear()
    page = Client().post("/accounts/password/reset/", {"email": email}, follow=True, **headers)
    links.outbox.submit(int).result()  # its one thread works in order
    return page, re.search(r"http\S+", mail.outbox[0].body)[0] if mail.outbox else None


def use_link(link, password=PASSWORD):
    client = Client()
    form = client.get(link).get("Location", link)
    client.answer = client.post(form, {"password1": password, "password2": password})
    return client
