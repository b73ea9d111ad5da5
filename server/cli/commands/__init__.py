"""One module for each subcommand of `paystate`."""
