catalog:
  type: rest
  uri: ${CATALOG_URI}
  io-impl: org.apache.iceberg.aws.s3.S3FileIO
  client.region: us-east-1
  s3.endpoint: ${S3_ENDPOINT}
  s3.path-style-access: true
  s3.access-key-id: ${S3_ACCESS_KEY}
  s3.secret-access-key: ${S3_SECRET_KEY}
kafka:
  bootstrap.servers: ${KAFKA_SERVERS}
tables:
  shop.customers:
    topic: customers
    columns: {id: BIGINT, name: STRING, tier: STRING}
    key: [id]
    time: updated_at
    delete-when: {op: [delete]}
