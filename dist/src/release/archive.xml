<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>release</id>
  <formats>
    <!-- Nearly all of it is jars, which compress no further. -->
    <format>tar</format>
  </formats>
  <fileSets>
    <fileSet>
      <directory>src/release/bin</directory>
      <outputDirectory>bin</outputDirectory>
      <fileMode>0755</fileMode>
    </fileSet>
    <fileSet>
      <directory>..</directory>
      <outputDirectory>.</outputDirectory>
      <includes>
        <include>README.md</include>
        <include>CHANGELOG.md</include>
        <include>docs/**</include>
      </includes>
    </fileSet>
    <fileSet>
      <directory>../job/target</directory>
      <outputDirectory>cluster</outputDirectory>
      <includes>
        <include>annals.jar</include>
        <include>lib/*</include>
      </includes>
    </fileSet>
  </fileSets>
  <dependencySets>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <scope>runtime</scope>
      <!-- The launcher takes these from the cluster folder. -->
      <useTransitiveFiltering>true</useTransitiveFiltering>
      <excludes>
        <exclude>io.annals:annals-job</exclude>
        <exclude>org.apache.kafka:kafka-clients</exclude>
        <exclude>com.fasterxml.jackson.core:*</exclude>
        <exclude>org.bitbucket.b_c:jose4j</exclude>
        <exclude>org.apache.iceberg:iceberg-aws-bundle</exclude>
        <exclude>org.postgresql:postgresql</exclude>
      </excludes>
    </dependencySet>
    <dependencySet>
      <outputDirectory>lib</outputDirectory>
      <scope>runtime</scope>
      <!-- The job jar leaves these to Flink. -->
      <includes>
        <include>at.yawk.lz4:lz4-java</include>
        <include>org.xerial.snappy:snappy-java</include>
      </includes>
    </dependencySet>
  </dependencySets>
</assembly>
