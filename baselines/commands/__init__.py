"""One module for each subcommand of `netcomm`, each with a `main(arguments)`."""
