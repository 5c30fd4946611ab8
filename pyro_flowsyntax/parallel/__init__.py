"""Sharing work among threads and machines. Imports no torch.

Work is cut into shards by its own size, and their results are taken in order. So no sum depends
on how many threads or machines there are.
"""
