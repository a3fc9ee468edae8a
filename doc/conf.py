"""Sphinx settings. Neither the build nor the pages use the network."""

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

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "remove_config_comments": True,
    "write_computation_times": False,
    "min_reported_time": float("inf"),
}

html_theme = "pydata_sphinx_theme"
html_title = f"skdpp {release}"
html_show_sourcelink = False
html_sidebars = {"index": [], "quickstart": [], "contributing": []}
html_theme_options = {"footer_start": ["copyright"], "footer_end": []}
