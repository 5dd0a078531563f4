"""Where the assemblies lie, and what their neighbours and partners tell of them."""
