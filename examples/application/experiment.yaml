# @package _global_
defaults:
  - override /models: [helpdesk]
name: application
suite: application
