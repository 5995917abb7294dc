<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <!-- Only a list of libraries: those of the smallest web application, and the one that the limiter brings along. -->
  <parent>
    <groupId>dev.ratelimit</groupId>
    <artifactId>rate-limit-parent</artifactId>
    <version>0.3.0-SNAPSHOT</version>
    <relativePath>../..</relativePath>
  </parent>
  <artifactId>benchmarks-startup</artifactId>

  <dependencies>
    <dependency>
      <groupId>org.springframework.boot</groupId>
      <artifactId>spring-boot-starter-webmvc</artifactId>
    </dependency>
    <dependency>
      <groupId>com.github.ben-manes.caffeine</groupId>
      <artifactId>caffeine</artifactId>
    </dependency>
  </dependencies>
</project>
