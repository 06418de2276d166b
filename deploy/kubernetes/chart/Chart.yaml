apiVersion: v2
name: hipvet
description: Checks that the GPU runtime on every node still behaves as documented
type: application
version: 0.1.0
appVersion: 0.1.0
