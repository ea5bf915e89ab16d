# One of two organisations: the follower of a private join. Its partner's file is publisher.yaml.
name: partners
partitions: 2
kafka: { brokers: [${ADVERTISER_BROKERS}] }
exchange: { brokers: [${EXCHANGE_BROKERS}] }
join: { private: true }
follower:
  blockFormat: csv
  output: out/{name}/{job}/advertiser
