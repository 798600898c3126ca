"""What is kept with a task: documents, attachments, work products and labels."""
