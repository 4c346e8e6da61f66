//! Makes system calls fail, as a host's sandbox does.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, c_long, sock_filter};

/// Holds from now on, for all the threads of this process.
pub(crate) fn refuse(call: c_long) {
    let instruction = |code: u32, k, skip_if_false| sock_filter {
        code: code as u16,
        jt: 0,
        jf: skip_if_false,
        k,
    };
    let number = std::mem::offset_of!(libc::seccomp_data, nr);
    let mut filter = [
        instruction(BPF_LD | BPF_W | BPF_ABS, number as u32, 0),
        instruction(BPF_JMP | BPF_JEQ, call as u32, 1),
        instruction(BPF_RET, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        instruction(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_TSYNC);
    // SAFETY: the kernel only reads `program` and `filter`, which outlive the calls.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1_usize, 0_usize, 0_usize, 0_usize), 0);
        assert_eq!(libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program), 0);
    }
}

pub(crate) fn refuse_threads() {
    refuse(libc::SYS_clone);
    refuse(libc::SYS_clone3);
    assert!(std::thread::Builder::new().spawn(|| ()).is_err());
}
