import typer

lazy from paystate.resolvers import api


def schema() -> None:
    """Print the GraphQL schema."""
    typer.echo(api.schema.as_str())
