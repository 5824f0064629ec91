output "stream_arn" {
  description = "The stream that announces new messages."
  value       = aws_dynamodb_table.this.stream_arn
}

output "statements" {
  description = "IAM statements: `app` to send and to handle messages, `relay` for a relay and the CLI, and with it `inspect` for doctor."
  value = {
    app = [{
      Effect   = "Allow"
      Action   = formatlist("dynamodb:%s", ["GetItem", "BatchGetItem", "PutItem", "UpdateItem", "ConditionCheckItem"])
      Resource = [aws_dynamodb_table.this.arn]
    }]
    relay = [
      {
        Effect   = "Allow"
        Action   = formatlist("dynamodb:%s", ["GetItem", "BatchGetItem", "PutItem", "UpdateItem", "DeleteItem", "ConditionCheckItem"])
        Resource = [aws_dynamodb_table.this.arn]
      },
      {
        Effect   = "Allow"
        Action   = ["dynamodb:Query"]
        Resource = ["${aws_dynamodb_table.this.arn}/index/${local.index}"]
      },
    ]
    inspect = [{
      Effect   = "Allow"
      Action   = ["dynamodb:DescribeTable", "dynamodb:DescribeTimeToLive"]
      Resource = [aws_dynamodb_table.this.arn]
    }]
  }
}
