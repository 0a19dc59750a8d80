# yaml-language-server: $schema=schemas/project.json
timezone: UTC
vars:
  greeting: Hello
