def test_a_password_signs_in(campus, client):
    campus.student.set_password("x")
    campus.student.save()
    assert client.get("/accounts/login/").status_code == 200
    assert client.post("/accounts/login/", {"login": "student@example.edu", "password": "x"}).url == "/"
