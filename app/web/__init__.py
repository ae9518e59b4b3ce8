"""The web service: REST, the workbench's pages and the donation pages."""
