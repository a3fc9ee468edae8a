"""Sphinx settings. Neither the build nor the pages use the network."""

import re
from typing import Any

import skdpp

project = "skdpp"
author = "The skdpp developers"
copyright = author
release = skdpp.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.mathjax",
    "sphinx-mathjax-offline",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "literal"
smartquotes = False  # They would curl the quotes of default="auto".
toc_object_entries_show_parents = "hide"

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "show_signature": False,
    "download_all_examples": False,
    "remove_config_comments": True,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
}

html_theme = "pydata_sphinx_theme"
html_title = f"skdpp {release}"
html_static_path = ["_static"]
html_css_files = ["skdpp.css"]
html_show_sourcelink = False
html_sidebars = {"index": [], "quickstart": [], "contributing": []}
html_theme_options = {"footer_start": ["copyright"], "footer_end": []}


def keep_fitted_names(*event: Any) -> None:
    """Stop reST from reading the attribute in ``shape (n_components_,)`` as a link."""
    lines = event[-1]
    for i, line in enumerate(lines):
        if "of shape (" in line:
            lines[i] = re.sub(r"(?<=[a-z])_(?=[,)])", r"\\_", line)


def setup(app: Any) -> None:
    app.connect("autodoc-process-docstring", keep_fitted_names)
