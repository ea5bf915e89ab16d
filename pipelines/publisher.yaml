# One of two organisations: the leader of a private join. Its partner's file is advertiser.yaml.
# Make the key first, with `blockjoin keygen`.
name: partners
partitions: 2
kafka: { brokers: [${PUBLISHER_BROKERS}] }
exchange: { brokers: [${EXCHANGE_BROKERS}] }
join: { private: true }
leader:
  keyFile: leader.key
  timeGranularity: 1h
  maxEvaluations: 1000000
  output: out/{name}/{job}/publisher
