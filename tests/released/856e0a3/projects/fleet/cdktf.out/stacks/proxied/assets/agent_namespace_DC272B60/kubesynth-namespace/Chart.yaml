apiVersion: v2
name: kubesynth-namespace
version: 1.0.0
description: Holds nothing. Its release makes Helm create the namespace if it is missing.
