apiVersion: v2
name: karpenter-nodes
description: Karpenter's node class and pool for deployments
version: 1.0.0
