"""Executes GraphQL operations with resource limits, faster than graphql-core's default executor.

The schema must meet these requirements: only root fields are async or take `info`, nested fields are
synchronous and pure, and there are no interfaces or unions.
"""
