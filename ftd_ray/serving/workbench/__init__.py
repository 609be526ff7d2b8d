"""The workbench: one local web application over a folder of tables and runs."""
