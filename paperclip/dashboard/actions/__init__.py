"""The small forms that a live page posts to its own address. `registry` names them all."""
