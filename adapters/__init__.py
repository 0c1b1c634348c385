"""The built-in adapters: a plug-in folder like any other."""
