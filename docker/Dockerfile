# Build from the repository's root, after 'mvn package': docker build -f docker/Dockerfile -t annals .
FROM flink:2.1.0-java17

# JDBC drivers must be on Flink's own class path. The AWS bundle serves S3 and Glue.
COPY job/target/lib/ /opt/flink/lib/
COPY job/target/annals.jar /opt/flink/usrlib/annals.jar

# A new named volume takes its owner from the folder that it is mounted on.
USER root
RUN install -d -o flink -g flink /state
USER flink
