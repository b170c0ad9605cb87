about: AWS itself refused each SDK's call, so nothing is probed.
log: |
  operation error STS: AssumeRoleWithWebIdentity, https response error StatusCode: 403, RequestID: 0f3c7a52-9d1e, api error AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity
  botocore.exceptions.ClientError: An error occurred (ThrottlingException) when calling the GetParameter operation: Rate exceeded
  AmazonEC2Exception: You are not authorized to perform this operation. (Service: AmazonEC2; Status Code: 403; Error Code: UnauthorizedOperation; Request ID: K9V0Q2M4T7B1C8D3; Proxy: null)
  ExpiredTokenException: The security token included in the request is expired
      at throwDefaultError (/app/node_modules/@smithy/smithy-client/dist-cjs/index.js:867:20)
expect:
  prints: [AccessDenied, ThrottlingException, UnauthorizedOperation, ExpiredTokenException, no network fault, Nothing was probed]
