# Attributes an advertiser's conversions to a publisher's impressions. See docs/attribution.md.
# The data, in data/impressions.csv and data/conversions.jsonl, is made up. Add a `kafka` section to run it on a broker.
name: attribution
partitions: 2
join:
  # The latest earlier impression with the same click, or of the same campaign, that this user had.
  on: (user_id, click_id, lt(event_time)) or (user_id, campaign, lt(event_time))
  maxConversionDelay: 2d
  negatives: { rate: 0.5 }
blocks: { size: 100 }
leader:
  id: impression_id
  time: shown_at
  share: [user_id, click_id, campaign]
  statsBy: [placement]
  output: out/{name}/{job}/leader
follower:
  id: conversion_id
  statsBy: [action]
  output: out/{name}/{job}/follower
