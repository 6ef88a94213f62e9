clusters:
  prod:
    aws_agent: {min_capacity: 5, max_capacity: 3}
