"""A profile as a form, and back."""

from typing import Any

from django import forms

from portal.web.fields import paragraph
from tenants.clusters.queries import clusters
from tenants.namespaces.models import PodSecurity, Profile, Reach, standard_roles
from tenants.namespaces.profiles.rules import CLEANERS


class PairsField(forms.CharField):
    """`key=value`, one to a line."""

    def __init__(self, label: str, help_text: str) -> None:
        widget = forms.Textarea({"rows": 3, "class": "font-monospace", "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{key}={text}" for key, text in value.items()) if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for line in filter(str.strip, super().clean(value).splitlines()):
            key, equals, text = map(str.strip, line.partition("="))
            if not equals or key in pairs:
                raise forms.ValidationError(f"Write key=value on each line, and each key once: {line[:60]}")
            pairs[key] = text
        return pairs


class ProfileForm(forms.Form):
    name = forms.CharField()
    description = paragraph("Description", "Shown to the admins who choose it.", required=False)
    cluster = forms.ModelChoiceField(clusters(), required=False, empty_label="Every cluster", to_field_name="name")
    pod_security = forms.ChoiceField(
        label="Pod Security level",
        choices=PodSecurity.choices,
        help_text="Privileged lets a pod take over its node, and so reach other tenants’ work.",
    )
    network = forms.ChoiceField(
        label="Who may reach its pods",
        choices=Reach.choices,
        help_text="With the first two, platform namespaces may as well. With the last, members write the policies.",
    )
    default_requests = PairsField("Default requests", "For containers that state none: cpu, memory, ephemeral-storage.")
    roles = PairsField(
        "Role mapping",
        "The ClusterRoles of viewer, member and admin, with commas between. The cluster must allow each.",
    )
    daemon_sets = forms.BooleanField(label="Members and admins may run DaemonSets", required=False)
    labels = PairsField("Extra labels", "Such as logs.example.edu/index=${tenant}. Values may also hold ${namespace}.")
    extra_objects = forms.CharField(
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 8, "class": "font-monospace", "spellcheck": "false"}),
        help_text="Namespaced objects as YAML, with --- between them and no metadata.namespace.",
    )
    skip_unreachable = forms.BooleanField(label="Skip clusters that do not answer", required=False)

    def __init__(self, data: Any, profile: Profile) -> None:
        roles = {role: ", ".join(profile.roles[role]) for role in standard_roles()}
        super().__init__(data, initial={field: getattr(profile, field) for field in CLEANERS} | {"roles": roles})

    def clean_roles(self) -> dict[str, list[str]]:
        return {role: names.replace(",", " ").split() for role, names in self.cleaned_data["roles"].items()}
