# @package _global_
defaults:
  - override /models: []
name: shop
suite: shop
repeats: 4  # the report then gives pass^k, the chance that k tries all pass
