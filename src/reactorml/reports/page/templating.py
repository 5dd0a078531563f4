"""The templates of all pages."""

import jinja2


def template_environment() -> jinja2.Environment:
    """A new environment, in which every string is escaped and a misspelt name is an error."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader("reactorml.reports.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
