"""The API's router and authentication, and the endpoints for keys and tokens."""
