"""Reading a page and sending its forms, as a browser without JavaScript does."""

import base64
import io
import json

import pandas as pd
from bs4 import BeautifulSoup


class Page:
    def __init__(self, client, response):
        self.client, self.response = client, response
        self.soup = BeautifulSoup(response.text, "html.parser")

    @classmethod
    def open(cls, client, address, **arguments):
        method = "POST" if arguments.keys() & {"data", "files"} else "GET"
        headers = {"Accept": "text/html"}
        response = client.request(
            method, address, headers=headers, follow_redirects=True, **arguments
        )
        return cls(client, response)

    def text(self, selector="main"):
        return " ".join(" ".join(each.get_text() for each in self.soup.select(selector)).split())

    def charts(self):
        return [json.loads(each["data-chart"]) for each in self.soup.select("[data-chart]")]

    def fields(self, form="#question"):
        found = {}
        for control in self.soup.select_one(form).select("input, select, textarea"):
            value = control.get("value", control.get_text())
            if control.name == "select":
                value = (control.select_one("[selected]") or control.option)["value"]
            kind = control.get("type")
            if kind != "file" and (kind != "checkbox" or control.has_attr("checked")):
                found.setdefault(control["name"], []).append(value)
        return found

    def send(self, changes=(), form="#question", files=None):
        element, fields = self.soup.select_one(form), self.fields(form) | dict(changes)
        address = self.response.url.join(element["action"].partition("#")[0])
        if element.get("method") == "post":
            return Page.open(self.client, address, data=fields, files=files)
        return Page.open(self.client, address, params=fields)

    def download(self, label):
        address = self.soup.select_one(f'a[aria-label="Download {label}"]')["href"]
        if address.startswith("data:"):
            return base64.b64decode(address.partition(",")[2])
        return self.client.get(self.response.url.join(address)).raise_for_status().content

    def rows(self):
        return pd.read_csv(io.BytesIO(self.download("CSV")))
