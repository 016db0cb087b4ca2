# @package _global_
defaults:
  - override /models: [bot]
name: support-bot
suite: support-bot
