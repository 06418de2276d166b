#ifndef HIPVET_TESTS_DAEMON_PROGRAMS_H_
#define HIPVET_TESTS_DAEMON_PROGRAMS_H_

namespace hipvet::test {

// Programs of the pinned environments, as the build defines them.
inline constexpr const char* kGrpcurl = HIPVET_GRPCURL;
inline constexpr const char* kOpenssl = HIPVET_OPENSSL;

}  // namespace hipvet::test

#endif  // HIPVET_TESTS_DAEMON_PROGRAMS_H_
